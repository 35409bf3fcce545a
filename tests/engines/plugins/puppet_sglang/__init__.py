"""The package in which SGLang looks for the puppet."""
