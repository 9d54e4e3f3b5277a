package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// proxyVariables lead a program's requests to an HTTP proxy. Each counts in either case.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}

// IsReserved reports whether a variable could lead the operator to a real cluster.
func IsReserved(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(proxyVariables, name) ||
		slices.Contains([]string{"NO_PROXY", "HOME", "KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER"},
			name)
}

// A process is the operator, running.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	onLine func(string)

	mu      sync.Mutex
	partial []byte
	tail    []string
}

// StartOperator starts the operator, or starts it again.
func (l *Lab) StartOperator(ctx context.Context) error {
	l.operator.stop()
	// The new process need not wait for the old one's lease to run out.
	var leases coordinationv1.LeaseList
	err := l.client.List(ctx, &leases)
	for _, lease := range leases.Items {
		if lease.Labels["apiserver.kubernetes.io/identity"] == "" {
			err = errors.Join(err, client.IgnoreNotFound(l.client.Delete(ctx, &lease)))
		}
	}
	home, kubeconfig := filepath.Join(l.dir, "home"), filepath.Join(l.dir, "kubeconfig")
	if err := errors.Join(err, os.MkdirAll(home, 0o700),
		clientcmd.WriteToFile(l.proxy.kubeconfig, kubeconfig)); err != nil {
		return err
	}
	l.journal.mu.Lock()
	l.journal.panicked = false
	l.journal.mu.Unlock()

	p := &process{cmd: exec.Command(l.Command[0], l.Command[1:]...), exited: make(chan struct{}),
		onLine: l.journal.logged}
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + l.dir}
	p.cmd.Env = append(append(p.cmd.Env, l.Env...), "HOME="+home, "KUBECONFIG="+kubeconfig)
	for _, name := range proxyVariables {
		p.cmd.Env = append(p.cmd.Env, name+"="+l.proxy.deadEnd, strings.ToLower(name)+"="+l.proxy.deadEnd)
	}
	p.cmd.Env = append(p.cmd.Env, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p, p, time.Second
	ownGroup(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // any exit is a crash
		close(p.exited)
	}()
	l.operator = p
	return nil
}

// stop ends the process and its children. p may be nil.
func (p *process) stop() {
	if p != nil && p.cmd != nil {
		killGroup(p.cmd.Process)
		<-p.exited
		p.cmd = nil
	}
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) Write(text []byte) (int, error) {
	const tailLines, longestLine = 15, 64 << 10
	p.mu.Lock()
	defer p.mu.Unlock()
	p.partial = append(p.partial, text...)
	for {
		line, rest, whole := bytes.Cut(p.partial, []byte("\n"))
		if !whole && len(line) < longestLine {
			return len(text), nil
		}
		p.onLine(string(line))
		p.partial, p.tail = rest, append(p.tail[max(0, len(p.tail)+1-tailLines):], string(line))
	}
}

// An OperatorError says that the operator does not do its part.
type OperatorError struct {
	Problem string
	Log     []string // its last lines
}

func (e *OperatorError) Error() string { return e.Problem }

func (l *Lab) operatorError(format string, args ...any) error {
	l.operator.mu.Lock()
	log := slices.Clone(l.operator.tail)
	if len(l.operator.partial) > 0 {
		log = append(log, string(l.operator.partial))
	}
	l.operator.mu.Unlock()
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	l.journal.secrets.hide(log)
	return &OperatorError{fmt.Sprintf(format, args...), log}
}
