"""A setting that a client library would crash on, or misread, is refused by name at the start."""

import pytest

from tests.servers import on_the_spot


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("s3_endpoint", "http://127.0.0.1:port"),
        ("s3_endpoint", "http://127.0.0.1/ "),
        ("s3_access_key_id", "key\n"),
        ("s3_region", "eu-west-1\n"),
        ("s3_url", "s3://my bucket"),
        ("s3_url", "s3://bucket/a//b"),
        ("public_url", "https://[files"),
        ("smtp_host", "smtp.example.com:587"),
        ("smtp_host", "smtp..example.com"),
        ("smtp_tls", "optional"),
        ("smtp_password", "hush-ö"),
        ("mail_from", "a@example.com, b@example.com"),
        ("mails_per_minute", "nan"),
        ("ca_file", __file__),
        ("ca_file", "missing.pem"),
        ("redis_url", "rediss://:hush/hush@127.0.0.1/0"),
        ("redis_url", "rediss://:hush@127.0.0.1/0;rediss://:hush@127.0.0.1/1"),
        ("redis_url", "redis://:hush@127.0.0.1/0?ssl_cert_reqs=none"),
    ],
)
def test_it_is_refused_by_name_and_no_password_is_shown(tmp_path, name, value):
    message = str(on_the_spot("check", data_dir=tmp_path, **{name: value}).exception)
    assert (f"DYETRACE_{name.upper()}: " in message, "hush" in message) == (True, False)


@pytest.mark.parametrize(
    ("settings", "missing"),
    [
        ({"smtp_host": "127.0.0.1", "mail_from": "a@example.com"}, "DYETRACE_PUBLIC_URL"),
        ({"smtp_password": "hush"}, "DYETRACE_SMTP_USER"),
        ({"smtp_user": "a", "smtp_password": "hush", "smtp_tls": "none"}, "plain text"),
    ],
)
def test_a_relay_that_would_send_useless_links_or_a_bare_password_is_refused(tmp_path, settings, missing):
    message = str(on_the_spot("check", data_dir=tmp_path, **settings).exception)
    assert (missing in message, "hush" in message) == (True, False)
