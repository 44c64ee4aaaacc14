//! What this user may count, and what to say when the kernel refuses.

use std::io;

use super::Root;

pub(super) const PARANOID: &str = "proc/sys/kernel/perf_event_paranoid";
pub(super) const NO_PERF_EVENTS: &str =
    "this kernel was built without perf events; use one with CONFIG_PERF_EVENTS=y";

const CAP_SYS_ADMIN: u64 = 1 << 21;
const CAP_PERFMON: u64 = 1 << 38;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// `kernel.perf_event_paranoid`, which a kernel without perf events lacks.
    pub paranoid: Option<i32>,
    /// CAP_SYS_ADMIN, over the whole machine and not just a user namespace.
    pub admin: bool,
    /// CAP_PERFMON, likewise.
    pub perfmon: bool,
    /// A seccomp filter is in force. It may well allow perf events.
    pub seccomp: bool,
    /// Root in name only, or in a user namespace: sudo would not help here.
    pub confined: bool,
    /// The kernel has Debian's patch, by which a level past 2 refuses everything. This is judged
    /// from its version text, so an attempt to count is the better witness.
    pub strict_kernel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Machine,
    OwnKernel,
    OwnUser,
}

impl Wanted {
    /// The highest paranoid level that allows it.
    fn level(self) -> i32 {
        match self {
            Self::Machine => 0,
            Self::OwnKernel => 1,
            Self::OwnUser => 2,
        }
    }
}

impl Access {
    pub fn read(root: &Root) -> Self {
        let (mut capabilities, mut seccomp, mut is_root) = (0, false, false);
        for (key, value) in root.fields("proc/self/status") {
            match key.as_str() {
                "CapEff" => capabilities = u64::from_str_radix(&value, 16).unwrap_or(0),
                "Seccomp" => seccomp = value != "0",
                "Uid" => is_root = value.split_whitespace().nth(1) == Some("0"),
                _ => {}
            }
        }
        let in_namespace =
            root.line("proc/self/uid_map").is_some_and(|map| map != "0 0 4294967295");
        let has = |capability| !in_namespace && capabilities & capability != 0;
        let version = root.line("proc/sys/kernel/version").unwrap_or_default();
        Self {
            paranoid: root.number(PARANOID),
            admin: has(CAP_SYS_ADMIN),
            perfmon: has(CAP_PERFMON),
            seccomp,
            confined: in_namespace || is_root && !has(CAP_SYS_ADMIN),
            strict_kernel: version.contains("Debian") || version.contains("Ubuntu"),
        }
    }

    pub fn may_count_machine(&self) -> bool {
        self.allows(Wanted::Machine)
    }

    pub fn may_count_own(&self) -> bool {
        self.allows(Wanted::OwnUser)
    }

    pub fn may_count_kernel(&self) -> bool {
        self.allows(Wanted::OwnKernel)
    }

    fn allows(&self, wanted: Wanted) -> bool {
        match self.paranoid {
            None => false,
            Some(3..) if self.strict_kernel => self.admin,
            Some(level) => self.admin || self.perfmon || level.min(2) <= wanted.level(),
        }
    }

    /// The cause and the smallest fix, if `perf_event_open` failed for lack of rights or of the call.
    pub fn explain(&self, error: &io::Error, wanted: Wanted) -> Option<String> {
        const FILTER: &str = "a seccomp filter blocks perf_event_open; allow that call, or in \
                              Docker add `--cap-add PERFMON`";
        const MODULE: &str = "a security module (SELinux, AppArmor or lockdown) refuses perf \
                              events; its entry in dmesg or the audit log names the rule";
        // Whatever the version text says, a refusal at such a level shows the patch.
        let may_be_strict = self.paranoid > Some(2) && !self.admin;
        Some(match error.raw_os_error()? {
            libc::ENOSYS if self.paranoid.is_none() => NO_PERF_EVENTS.into(),
            libc::ENOSYS | libc::EPERM if self.seccomp => FILTER.into(),
            libc::ENOSYS => "the kernel has perf events, but an emulator or a sandbox hides \
                             perf_event_open; run pmutop outside it"
                .into(),
            libc::EPERM => MODULE.into(),
            libc::EACCES if self.paranoid.is_some() && (may_be_strict || !self.allows(wanted)) => {
                self.fix(wanted)
            }
            libc::EACCES if wanted == Wanted::Machine || self.admin => MODULE.into(),
            libc::EACCES => "the process is another user's or set-uid, or a security module \
                             guards it; run pmutop as root"
                .into(),
            _ => return None,
        })
    }

    /// How to be allowed what is wanted, where the paranoid level forbids it.
    pub fn fix(&self, wanted: Wanted) -> String {
        let Some(level) = self.paranoid else { return NO_PERF_EVENTS.into() };
        let other_way = if self.confined { " on the host" } else { ", or run pmutop as root" };
        let setting = format!("kernel.perf_event_paranoid={}", wanted.level());
        format!("perf_event_paranoid is {level}; run `sudo sysctl {setting}`{other_way}")
    }
}

/// The highest sampling frequency that the kernel allows now. It lowers this by itself when
/// interrupts take too long.
pub fn max_sample_rate(root: &Root) -> Option<u64> {
    root.number("proc/sys/kernel/perf_event_max_sample_rate")
}
