"""An authority of the tests' own, and the certificates that it signs."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from lab import put

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, directory):
        self.directory, self.key = directory, ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={directory.name}")
        self.file = self.sign("authority", self.name, self.key, x509.BasicConstraints(True, None))

    def sign(self, file_name, subject, key, extension):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(self.name, subject, key.public_key(), x509.random_serial_number(),
                                          now - day, now + day).add_extension(extension, critical=False)
        return str(put(self.directory / f"{file_name}.crt", builder.sign(self.key, hashes.SHA256()).public_bytes(PEM)))

    def issue(self, name, host="127.0.0.1"):
        """The option ssl, for a machine at that address or of that name."""
        key = ec.generate_private_key(ec.SECP256R1())
        known_as = x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return {"certfile": self.sign(name, subject, key, x509.SubjectAlternativeName([known_as])),
                "keyfile": str(put(self.directory / f"{name}.key", private)),
                "ca_certs": self.file, "cert_reqs": "CERT_REQUIRED"}
