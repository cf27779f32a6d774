"""A real model that runs in this process, with no key, separate server or compiler."""
