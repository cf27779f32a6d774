"""An HTTP proxy that sends each model call a view, for clients in any language. Needs the `proxy` extra."""
