package shell

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object. Windows kills its processes when the gate's handle on it closes.
type group struct{ job windows.Handle }

func (g *group) command(ctx context.Context, c Command) (cmd *exec.Cmd, err error) {
	if g.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if len(c.Args) > 0 {
		return exec.CommandContext(ctx, c.Args[0], c.Args[1:]...), err
	}
	cmd = exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + c.Line + `"`} // cmd.exe has its own rules for quotes
	return cmd, err
}

func (g *group) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(cmd.Process.Pid))
	if err == nil {
		err = windows.AssignProcessToJobObject(g.job, process)
		_ = windows.CloseHandle(process)
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

// signal ends the processes at once, since Windows has no signal to send them.
func (g *group) signal(os.Signal) error { return windows.TerminateJobObject(g.job, 1) }

func (g *group) kill() {
	if g.job != 0 {
		_ = windows.CloseHandle(g.job)
	}
}

// hasProcesses is asked only after signal, which leaves none.
func (*group) hasProcesses() bool { return false }

func isInForeground(*os.File) bool { return true }
