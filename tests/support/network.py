"""A network that can be cut in two."""

import os
import subprocess


class Network:
    """Two network namespaces, joined by a link that can drop every packet without telling either end."""

    def __init__(self):
        self.names = [f"brine{os.getpid()}{side}" for side in "ab"]

    def prefix(self, side):
        return ["ip", "netns", "exec", self.names[side]]

    def build(self):
        subprocess.run(["ip", "link", "add", "wire", "netns", self.names[0], "type", "veth", "peer", "wire", "netns",
                        self.names[1]], check=True)
        for side in (0, 1):
            subprocess.run(
                [*self.prefix(side), "ip", "address", "add", f"192.0.2.{side + 1}/24", "dev", "wire"], check=True
            )
            for device in ("wire", "lo"):
                subprocess.run([*self.prefix(side), "ip", "link", "set", device, "up"], check=True)

    def add_address(self, side, address):
        subprocess.run([*self.prefix(side), "ip", "address", "add", f"{address}/24", "dev", "wire"], check=True)

    def filter(self, rules):
        for side in (0, 1):
            subprocess.run([*self.prefix(side), "nft", "-f", "-"], input=rules, text=True, check=True)

    def cut(self):
        self.filter('table inet cut { chain input { type filter hook input priority 0; iifname "wire" drop; }; }\n')

    def heal(self):
        self.filter("delete table inet cut\n")
