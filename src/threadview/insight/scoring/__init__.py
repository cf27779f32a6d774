"""The measures of a replay: tokens, dollars, validity, and what each view held."""
