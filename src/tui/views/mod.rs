//! The views, a file each. They only read the state.

mod cpus;
mod effects;
mod events;
mod figures;
mod log;
mod migrations;
mod overflows;
mod series;
mod threads;
mod wraps;

use super::app::App;
use super::draw::Page;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Cpus,
    Wraps,
    Migrations,
    Threads,
    Events,
    Log,
}

impl View {
    pub const ALL: [Self; 6] =
        [Self::Cpus, Self::Wraps, Self::Migrations, Self::Threads, Self::Events, Self::Log];

    pub fn name(self) -> &'static str {
        ["CPUs", "Wraps", "Migrations", "Threads", "Events", "Log"][self as usize]
    }

    pub fn after(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % Self::ALL.len()]
    }

    pub fn draw(self, page: &mut Page, app: &App) {
        match self {
            Self::Cpus => cpus::draw(page, app),
            Self::Wraps => wraps::draw(page, app),
            Self::Migrations => migrations::draw(page, app),
            Self::Threads => threads::draw(page, app),
            Self::Events => events::draw(page, app),
            Self::Log => log::draw(page, app),
        }
    }
}
