"""A message's list of content blocks: read into an entry, and edited to match a changed one."""
