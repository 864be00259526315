"""Builds the `default` model from the lab's tables, public traffic and KDD's logins."""
