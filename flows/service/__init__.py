"""The HTTP service: LibreTranslate's protocol, and a page to work in."""
