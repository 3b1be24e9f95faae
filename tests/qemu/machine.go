// Package qemu boots the Linux guests that tests and benchmarks put behind the simulator. They are
// emulated, have no network, and take scripts on serial ports, where agent.sh runs them.
package qemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// hangLimit ends the wait for a guest that hangs. It is far beyond what a loaded machine needs.
	hangLimit = 5 * time.Minute
	// With random addresses QEMU would translate each program anew every time it runs.
	kernelOptions = "console=ttyS0 quiet panic=-1 norandmaps mitigations=off no_timer_check"
)

// An Image is what a machine boots, as arguments for QEMU.
type Image []string

// BusyBox is the guest that build-guest.sh wrote into dir, with a shell and tools of "busybox" or "debian".
func BusyBox(dir, userland string) Image {
	return Image{
		"-m", "384", "-no-reboot", "-kernel", filepath.Join(dir, "vmlinuz"), "-initrd", filepath.Join(dir, "initramfs"),
		"-append", kernelOptions + " userland=" + userland,
	}
}

// Debian is the guest that build-debian.sh wrote into dir. Each machine's writes to its root are its own.
func Debian(dir string) Image { return debian(dir, "") }

// EnforcingDebian is [Debian] with SELinux enforcing. Only release 11 has a policy.
func EnforcingDebian(dir string) Image { return debian(dir, " security=selinux enforcing=1") }

func debian(dir, moreOptions string) Image {
	return Image{
		"-m", "1024", "-kernel", filepath.Join(dir, "vmlinuz"),
		"-append", kernelOptions + " root=PARTUUID=0000a11a-01 rootwait rw" + moreOptions,
		"-drive", "if=none,id=root,format=raw,snapshot=on,file=" + filepath.Join(dir, "root.img"),
		"-device", "nvme,drive=root,serial=root",
	}
}

// A Machine is a running guest. It is safe for concurrent use.
type Machine struct {
	dir     string
	qemu    *exec.Cmd
	sockets []interface{ Close() error }
	idle    chan port // those with no script running
	isOff   atomic.Bool

	monitorMu sync.Mutex
	monitor   net.Conn
	replies   *json.Decoder
}

// Boot returns once the guest takes scripts. Its sockets and its console's log go in dir.
func Boot(image Image, dir string) (*Machine, error) {
	m := &Machine{dir: dir, idle: make(chan port, agentPorts)}
	if err := m.start(image); err != nil {
		m.Close()
		return nil, fmt.Errorf("the guest did not boot: %w\n%s", err, m.Console())
	}
	return m, nil
}

func (m *Machine) start(image Image) error {
	args := append([]string{
		"-accel", "tcg", "-nodefaults", "-nic", "none", "-display", "none",
		"-serial", "file:" + filepath.Join(m.dir, "console"), "-device", "virtio-serial",
	}, image...)
	var listeners []*net.UnixListener // the monitor's, and then the agent's
	for i := range 1 + agentPorts {
		name := fmt.Sprint("socket", i)
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(m.dir, name)})
		if err != nil {
			return err
		}
		listeners, m.sockets = append(listeners, listener), append(m.sockets, listener)
		args = append(args, "-chardev", "socket,id="+name+",path="+listener.Addr().String())
		if i == 0 {
			args = append(args, "-mon", name+",mode=control")
		} else {
			args = append(args, "-device", "virtserialport,chardev="+name)
		}
	}
	qemu := exec.Command("qemu-system-x86_64", args...)
	qemu.Stderr = os.Stderr
	if err := qemu.Start(); err != nil {
		return err
	}
	m.qemu = qemu

	var ports []port
	for i, listener := range listeners {
		if err := listener.SetDeadline(time.Now().Add(hangLimit)); err != nil {
			return err
		}
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		if m.sockets = append(m.sockets, conn); i == 0 {
			m.monitor, m.replies = conn, json.NewDecoder(conn)
		} else {
			ports = append(ports, newPort(conn))
		}
	}
	return errors.Join(m.Tell("qmp_capabilities", map[string]any{}, ""), m.awaitAgent(ports))
}

// Close cuts the power.
func (m *Machine) Close() {
	if m.qemu != nil {
		_ = m.qemu.Process.Kill()
		_ = m.qemu.Wait()
	}
	for _, socket := range m.sockets {
		_ = socket.Close()
	}
}

// Console returns what the guest has printed on its console.
func (m *Machine) Console() string {
	console, _ := os.ReadFile(filepath.Join(m.dir, "console"))
	return string(console)
}

// Tell sends QEMU a command, and waits for its reply and for the event, if one is named.
func (m *Machine) Tell(command string, arguments map[string]any, event string) error {
	m.monitorMu.Lock()
	defer m.monitorMu.Unlock()
	request := map[string]any{"execute": command, "arguments": arguments}
	err := errors.Join(m.monitor.SetDeadline(time.Now().Add(hangLimit)), json.NewEncoder(m.monitor).Encode(request))
	for answered := false; err == nil && (!answered || event != ""); {
		var reply struct {
			Return, Error json.RawMessage
			Event         string
			Data          struct{ Device string }
		}
		if err = m.replies.Decode(&reply); reply.Error != nil {
			return fmt.Errorf("%s: %s", command, reply.Error)
		}
		answered = answered || reply.Return != nil
		if id, named := arguments["id"]; reply.Event == event && (!named || reply.Data.Device == id) {
			event = ""
		}
	}
	return err
}
