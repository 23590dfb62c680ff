"""What this machine takes for the things that no implementation can avoid."""

import os
import re
import socket
import subprocess
import tempfile
import time

from measuring import median_of

CIPHERS = {"AES-192-CBC, encrypting": "aes-192-cbc", "AES-256-GCM": "aes-256-gcm", "SHA-256": "sha256"}


def seconds_of(work, count):
    def once():
        began = time.perf_counter()
        for _ in range(count):
            work()
        return (time.perf_counter() - began) / count
    return median_of(once)


def openssl_speed(*what):
    """The measurements of its last line: operations, or bytes, a second."""
    printed = subprocess.check_output(["openssl", "speed", "-mr", "-seconds", "1", *what], stderr=subprocess.DEVNULL)
    return [float(measurement) for measurement in re.findall(rb"\d+\.\d+", printed.splitlines()[-1])]


def start_a_process():
    os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)


def loopback_message():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as near, \
            server.accept()[0] as far:
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return seconds_of(lambda: near.send(bytes(500)) and far.recv(500), 1000)


def synced_write():
    with tempfile.TemporaryFile() as file:
        return seconds_of(lambda: os.write(file.fileno(), bytes(4096)) and os.fdatasync(file.fileno()), 20)


def main():
    signs, verifies = openssl_speed("rsa2048")
    print("| Floor | |\n|---|--:|")
    print(f"| starting `/bin/true` | {1e3 * seconds_of(start_a_process, 20):.2f} ms |")
    print(f"| a synced write | {1e3 * synced_write():.2f} ms |")
    print(f"| a message over loopback, sent and read | {1e6 * loopback_message():.0f} µs |")
    print(f"| RSA-2048, private and public | {1e3 / signs:.2f} ms, {1e6 / verifies:.0f} µs |")
    for name, cipher in CIPHERS.items():
        print(f"| {name} | {openssl_speed('-bytes', '16384', '-evp', cipher)[0] / 1e6:.0f} MB/s |")


if __name__ == "__main__":
    main()
