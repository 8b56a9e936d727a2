"""From a finished formula or rule to the next patient: its risks, their worth, and a calculator."""
