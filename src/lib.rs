//! pmutop's parts, as a library so that tests can drive them. This is no public interface.

pub mod collect;
pub mod events;
pub mod machine;
