"""Mailing each recipient of a campaign their link, through an SMTP relay."""
