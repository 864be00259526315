"""The shipped models, installed as idsd.models."""
