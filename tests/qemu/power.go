package qemu

import "errors"

// PowerOff stops the guest where it is, and loses what it has not flushed. Its disks can still be unplugged.
func (m *Machine) PowerOff() error {
	m.isOff.Store(true)
	return m.Tell("stop", map[string]any{}, "")
}

// PowerOn boots a Debian guest after PowerOff.
func (m *Machine) PowerOn() error {
	m.isOff.Store(false)
	return errors.Join(m.Tell("system_reset", map[string]any{}, "RESET"), m.Tell("cont", map[string]any{}, ""), m.awaitAgent(m.takePorts()))
}

// Reboot restarts a Debian guest, with its disks in place. Scripts wait until it is back.
func (m *Machine) Reboot() error {
	ports := m.takePorts()
	return errors.Join(ports[0].send("systemctl reboot"), m.awaitAgent(ports))
}

func (m *Machine) takePorts() (ports []port) {
	for range agentPorts {
		ports = append(ports, <-m.idle)
	}
	return ports
}
