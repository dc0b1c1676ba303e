"""These modules share a server's memory, disk and threads among its visitors."""
