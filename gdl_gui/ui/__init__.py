"""The window. Everything that knows Qt is here."""
