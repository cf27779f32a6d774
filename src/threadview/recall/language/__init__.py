"""Reading text without a model: its words and their relatives, and what a question asks for."""
