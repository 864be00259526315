"""The estimators, and the tables and protocols that train and evaluate them."""
