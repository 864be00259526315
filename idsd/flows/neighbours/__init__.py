"""What hosts tell their neighbours: ARP, IPv6 neighbour discovery and DHCP, a row for each."""
