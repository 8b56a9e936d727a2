"""What several topics share: naming models, and turning their figures into tables and words."""
