"""The evidence of a trace, in a form that a third party can check without the service."""
