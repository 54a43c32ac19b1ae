//! The functions that the host offers to tools. A misuse of one is an error that ends the instance.
//!
//! `node`, `planning` and `extensions` implement generated traits. The rest are linked by hand over generated types: they
//! earn fuel, and lend the instance's own bytes without a copy, and a generated function can do neither.

mod columns;
mod emit;
mod files;
mod formats;
mod functions;
mod key_index;
mod node;
mod packets;
mod planner;
mod planning;
mod remote;

use std::sync::{Arc, mpsc};

pub use columns::checked_column;
pub(crate) use functions::Callee;
pub(crate) use key_index::HeldIndex;
pub(crate) use packets::HeldRows;
pub(crate) use planner::Planner;
use sluicebox_contract::{Severity, bindings};
use wasmtime::component::{HasSelf, Linker, LinkerInstance, ResourceType, WasmList, WasmStr};
use wasmtime::{Result, StoreContextMut, bail, format_err};

use crate::fuel::spend;
use crate::handles::Handles;
use crate::state::State;
use crate::{Call, Message, Use, interface};

const MOST_BATON_BYTES: usize = 1 << 20;
pub(crate) const MOST_MESSAGE_BYTES: usize = 64 << 10;

pub(crate) fn link(linker: &mut Linker<State>) -> Result<()> {
    bindings::node::add_to_linker_instance::<_, HasSelf<State>>(&mut linker.instance(&interface("node"))?, |state| {
        state
    })?;
    bindings::planning::add_to_linker_instance::<_, HasSelf<State>>(
        &mut linker.instance(&interface("planning"))?,
        |state| state,
    )?;
    bindings::extensions::add_to_linker_instance::<_, HasSelf<State>>(
        &mut linker.instance(&interface("extensions"))?,
        |state| state,
    )?;
    let mut packets = linker.instance(&interface("packets"))?;
    packets::link(&mut packets)?;
    key_index::link(&mut packets)?;
    emit::link(&mut packets)?;
    link_signals(&mut packets)?;
    remote::link(&mut linker.instance(&interface("remote"))?)?;
    files::link(&mut linker.instance(&interface("files"))?)
}

pub(crate) fn link_resource<T: 'static>(
    linker: &mut LinkerInstance<State>,
    name: &str,
    handles: fn(&mut State) -> &mut Handles<T>,
) -> Result<()> {
    linker.resource(name, ResourceType::host::<T>(), move |mut store, slot| {
        handles(store.data_mut()).remove(slot);
        Ok(())
    })
}

fn link_signals(linker: &mut LinkerInstance<State>) -> Result<()> {
    linker.func_wrap_async("take-baton", |mut store, (): ()| {
        Box::new(async move {
            spend(&mut store, 0)?;
            Ok((store.data().call()?.take_baton().await,))
        })
    })?;
    linker.func_wrap("pass-baton", |mut store, (baton,): (WasmList<u8>,)| {
        if baton.len() > MOST_BATON_BYTES {
            bail!("it passed a baton above the limit of {MOST_BATON_BYTES} bytes");
        }
        spend(&mut store, baton.len())?;
        store.data().call()?.pass_baton(baton.as_le_slice(&store).to_vec());
        Ok(())
    })?;
    linker.func_wrap(
        "report",
        |mut store, (severity, text, row, for_cast): (Severity, WasmStr, Option<u64>, bool)| {
            let text = take_text(&mut store, &text)?;
            store.data().call()?.report(Message { severity, text, row, for_cast });
            Ok(())
        },
    )?;
    linker.func_wrap("withhold", |mut store, (): ()| {
        store.data().environment.note(Use::Withheld);
        spend(&mut store, 0)
    })?;
    linker.func_wrap("count-conversions", |mut store, (count, for_cast): (u64, bool)| {
        store.data().call()?.count_conversions(count, for_cast);
        spend(&mut store, 0)
    })?;
    linker.func_wrap("panicking", |mut store, (message,): (WasmStr,)| {
        store.data_mut().panic_message = Some(take_text(&mut store, &message)?);
        Ok(())
    })
}

/// Does work that may wait for a database, a socket, a timer or another run.
async fn outside<T: Send + 'static>(call: Arc<dyn Call>, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    call.wait_outside(Box::new(move || drop(sender.send(work())))).await;
    receiver.try_recv().map_err(|_| format_err!("the thread that was waiting for it failed"))
}

fn take_text(store: &mut StoreContextMut<State>, text: &WasmStr) -> Result<String> {
    let (length, text) = text.to_str(&*store).map(|text| (text.len(), shortened(&text)))?;
    spend(store, length).map(|()| text)
}

/// A tool's text, cut to the length of one message.
pub fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(MOST_MESSAGE_BYTES)].to_owned()
}
