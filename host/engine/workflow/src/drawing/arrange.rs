//! Laying out a graph that has no positions: in columns from left to right, with few crossings.
//!
//! A wire that skips columns takes a place in each, so that it passes between their tools.

use super::TOOL_SIZE;
use crate::{Body, Graph};

const COLUMN: f64 = 150.0;
const TOOL_HEIGHT: f64 = 104.0;
const WIRE_HEIGHT: f64 = 24.0;
/// Past this many places, wires go straight across.
const MOST_PLACES: usize = 50_000;
const SWEEPS: usize = 9;

/// A tool, or a wire on its way past a column.
#[derive(Default)]
struct Place {
    column: usize,
    height: f64,
    /// The height of its anchors.
    y: f64,
    /// Those that it is wired to in the columns before, and after; each with a nudge that keeps anchors in order.
    neighbours: [Vec<(usize, f64)>; 2],
}

/// The top left corner of each node.
pub fn arrange(graph: &Graph) -> Vec<[f64; 2]> {
    let place = |column| Place { column, height: TOOL_HEIGHT, ..Place::default() };
    let mut places: Vec<Place> = columns(graph).into_iter().map(place).collect();
    for connection in &graph.connections {
        let (from, to, first) = (connection.from.node, connection.to.node, places.len());
        let between = (places[from].column + 1..places[to].column).take_while(|_| first < MOST_PLACES);
        places.extend(between.map(|column| Place { column, height: WIRE_HEIGHT, ..Place::default() }));
        let route: Vec<usize> = [from].into_iter().chain(first..places.len()).chain([to]).collect();
        for pair in route.windows(2) {
            let nudge = places[pair[1]].neighbours[0].len() as f64;
            places[pair[0]].neighbours[1].push((pair[1], nudge));
            places[pair[1]].neighbours[0].push((pair[0], 0.0));
        }
    }
    settle(&mut places);
    let corner = |place: &Place| [place.column as f64 * COLUMN, place.y - TOOL_SIZE / 2.0];
    places[..graph.nodes.len()].iter().map(corner).collect()
}

/// Each node is after all that it waits for. A source is just before its first reader.
fn columns(graph: &Graph) -> Vec<usize> {
    let (needs, mut columns) = (graph.dependencies(), vec![0; graph.nodes.len()]);
    for node in graph.in_flow_order() {
        columns[node] = needs[node].iter().map(|&source| columns[source] + 1).max().unwrap_or(0);
    }
    let mut first_readers = vec![usize::MAX; columns.len()];
    for connection in &graph.connections {
        first_readers[connection.from.node] = first_readers[connection.from.node].min(columns[connection.to.node]);
    }
    for (node, reader) in first_readers.into_iter().enumerate() {
        if needs[node].is_empty() && graph.nodes[node].body != Body::Gate && reader < usize::MAX {
            columns[node] = reader.saturating_sub(1);
        }
    }
    columns
}

/// Sweeps left and right, each time moving every place as near to its neighbours as those beside it allow.
fn settle(places: &mut [Place]) {
    let mut columns = vec![Vec::new(); places.iter().map(|place| place.column + 1).max().unwrap_or(0)];
    for (at, place) in places.iter_mut().enumerate() {
        place.y = columns[place.column].len() as f64 * TOOL_HEIGHT;
        columns[place.column].push(at);
    }
    for sweep in 0..SWEEPS {
        for column in &columns {
            let wish = |&at: &usize| {
                let Place { y, neighbours, .. } = &places[at];
                let sides = [&neighbours[sweep % 2], &neighbours[1 - sweep % 2]];
                let near = sides.into_iter().find(|side| !side.is_empty());
                let mean = |near: &Vec<(usize, f64)>| {
                    near.iter().map(|&(other, nudge)| places[other].y + nudge).sum::<f64>() / near.len() as f64
                };
                (near.map_or(*y, mean), at)
            };
            let mut wishes: Vec<(f64, usize)> = column.iter().map(wish).collect();
            wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
            spread(places, &wishes);
        }
        columns.reverse();
    }
}

/// Puts places as near to their wishes as they can be without overlapping: those that collide move as one block.
fn spread(places: &mut [Place], wishes: &[(f64, usize)]) {
    // A tool's name is under it, so most of its height is below its anchors.
    let above = |place: &Place| (place.height / 2.0).min(TOOL_SIZE / 2.0);
    let (mut blocks, mut offsets, mut bottom) = (Vec::<(f64, usize)>::new(), Vec::new(), 0.0);
    for &(wish, at) in wishes {
        offsets.push(bottom + above(&places[at]));
        let mut block = (wish - bottom - above(&places[at]), 1);
        while let Some((sum, count)) = blocks.pop_if(|(sum, count)| *sum / *count as f64 > block.0 / block.1 as f64) {
            block = (block.0 + sum, block.1 + count);
        }
        blocks.push(block);
        bottom += places[at].height;
    }
    let shifts = blocks.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    for ((&(_, at), offset), shift) in wishes.iter().zip(offsets).zip(shifts) {
        places[at].y = (offset + shift).round();
    }
}
