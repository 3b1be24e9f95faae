// Package systemd runs the provider against Debian guests with systemd, udev and PostgreSQL, which QEMU
// boots behind the simulator. `make test-systemd` builds the guest and runs the suite, and
// `make bench-postgres` times a failover there.
package systemd
