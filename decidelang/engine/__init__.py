"""The one road from cases to a claim: cases and their sampling plan, learners, predictions and estimates."""
