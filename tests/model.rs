//! The model's arithmetic and verdicts, on scripted samples.

mod scripted;
mod support;

#[path = "model/arithmetic.rs"]
mod arithmetic;
#[path = "model/verdicts.rs"]
mod verdicts;

use pmutop::model::Model;
use scripted::Script;

const DEFAULTS: &str = "cycles,instructions,cache-misses";

/// A model that has seen the script's baseline.
fn model_of(script: &Script) -> Model {
    let mut model = Model::new(script.board.clone());
    model.push(script.last.clone());
    model
}
