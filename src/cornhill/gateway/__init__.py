"""The protocols. They only translate: no trading rule lives here."""
