"""A private certificate authority, and a certificate from it for 127.0.0.1 alone."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


@dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path


def issue(folder):
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now = x509.Name.from_rfc4514_string("CN=The tests' authority"), datetime.now(UTC)

    def signed(name, own_key, *extensions):
        builder = x509.CertificateBuilder(
            issuer, name, own_key.public_key(), x509.random_serial_number(), now, now + timedelta(days=1)
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(own_key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    may_sign = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    files = Certificates(folder / "authority.pem", folder / "certificate.pem", folder / "key.pem")
    files.authority.write_bytes(signed(issuer, authority_key, x509.BasicConstraints(True, 0), may_sign))
    files.certificate.write_bytes(signed(x509.Name.from_rfc4514_string("CN=A server"), key, loopback))
    files.key.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return files
