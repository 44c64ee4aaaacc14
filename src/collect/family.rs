//! A target and its descendants, each known by its start time so that a reused PID is never
//! followed.

use std::collections::BTreeMap;

use crate::machine::Root;
use crate::machine::process::{self, Task};

pub struct Family {
    root: Root,
    pub leader: Task,
    /// Each process's start time.
    members: BTreeMap<u32, u64>,
}

impl Family {
    pub fn of(root: &Root, leader: Task) -> Self {
        Self { root: root.clone(), members: BTreeMap::from([(leader.id, leader.started)]), leader }
    }

    /// A process may outlive its first thread.
    pub fn lives(task: &Task) -> bool {
        !task.ended || task.threads > 1
    }

    pub fn leader_lives(&self) -> bool {
        let task = process::task(&self.root, self.leader.id, self.leader.id);
        task.is_some_and(|task| task.started == self.leader.started && Self::lives(&task))
    }

    /// Looks again at a process that a record spoke of. A member stays one after its parent ends,
    /// when `/proc` can no longer tell whose it was.
    pub fn notice(&mut self, pid: u32) -> Option<Task> {
        let same =
            |task: &Task| self.members.get(&pid).is_none_or(|&started| started == task.started);
        let task = process::task(&self.root, pid, pid).filter(same).filter(Self::lives);
        match &task {
            Some(task) => self.members.insert(pid, task.started),
            None => self.members.remove(&pid),
        };
        task
    }

    /// The living processes, never pmutop itself.
    pub fn processes(&mut self) -> Vec<u32> {
        let mut all = process::all(&self.root);
        all.retain(|task| task.id != std::process::id());
        let mut children: BTreeMap<u32, Vec<&Task>> = BTreeMap::new();
        all.iter().for_each(|task| children.entry(task.parent).or_default().push(task));
        let known = std::mem::take(&mut self.members);
        let mut found: Vec<_> =
            all.iter().filter(|task| known.get(&task.id) == Some(&task.started)).collect();
        while let Some(task) = found.pop() {
            self.members.insert(task.id, task.started);
            found.extend(children.remove(&task.id).into_iter().flatten());
        }
        self.members.keys().copied().collect()
    }

    /// Every living thread, with its process first.
    pub fn threads(&mut self) -> Vec<(u32, u32)> {
        let processes = self.processes();
        let of = |pid| process::thread_ids(&self.root, pid).into_iter().map(move |tid| (pid, tid));
        processes.into_iter().flat_map(of).collect()
    }
}
