//! Keeping rows for a report. It never fails a run: short of disk or memory, it gives the rows up.

use anyhow::{Result, ensure};
use sluicebox_contract::Severity;
use sluicebox_packets::Packet;

use crate::run::running_step::RunningStep;
use crate::steps::Keep;
use crate::watch::DISK_RESERVE;

pub(super) async fn run(running: RunningStep, keep: Keep) {
    while let Some(taken) = running.take(0).await {
        or_give_up(&running, &keep, add(&running, &keep, taken.packets));
    }
}

/// For the end of a round. If that failed, the rows that led up to the failure may still be in the queue.
pub(in crate::run) fn finish(running: &RunningStep, keep: &Keep) {
    or_give_up(running, keep, add(running, keep, running.round.network.leftovers(running.step)));
    or_give_up(running, keep, keep.sampler.finish(running.pool(), &keep.keys).map_err(Into::into));
}

fn add(running: &RunningStep, Keep { sampler, keys, .. }: &Keep, packets: Vec<Packet>) -> Result<()> {
    for packet in packets.into_iter().take_while(|_| sampler.is_wanted()) {
        ensure!(sampler.is_done(keys) || running.pool().disk_room() >= DISK_RESERVE, "little disk is left");
        sampler.add(running.pool(), keys, &packet.load()?)?;
    }
    Ok(())
}

fn or_give_up(running: &RunningStep, keep: &Keep, outcome: Result<()>) {
    if let Err(cause) = outcome {
        keep.sampler.abandon();
        running.round.reporter.tell(
            &running.node,
            Severity::Info,
            format!("its rows are left out of the report: {cause:#}"),
        );
    }
}
