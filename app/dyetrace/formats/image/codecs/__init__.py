"""One module to a format, each with a strict ``read`` and a ``write`` that keeps a faint change."""
