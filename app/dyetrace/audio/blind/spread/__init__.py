"""The `spread` mark: keyed noise under the masking threshold, estimated by ICA and then correlated."""

from dyetrace.audio.blind.spread.scheme import Spread

__all__ = ["Spread"]
