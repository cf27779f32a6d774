"""Reading JSON, saved messages and threadview's own files. `readers` has other programs' sessions."""
