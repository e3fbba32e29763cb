"""Engines answer the analyses' questions about a model, each as fast as the model's structure allows."""
