"""From soft symbols to an accusation or a payload. Nothing here knows a medium."""
