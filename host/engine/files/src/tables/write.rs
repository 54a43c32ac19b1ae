//! Writing Arrow IPC and Parquet files, in parts that are encoded in parallel.

use std::io::BufWriter;

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use parking_lot::Mutex;
use sluicebox_contract::{Field, TableFormat};
use sluicebox_packets::{Charge, Packet, Pool};

use super::parquet_writer::{Group, ParquetWriter};
use super::{Failure, export};
use crate::staging::OutputStream;
use crate::{Result, Writer};

/// What a field takes in Arrow's forms, with its metadata.
const FIELD_BYTES: usize = 1024;

/// A file that is being written.
pub struct TableWriter {
    output: Writer,
    schema: SchemaRef,
    encoder: Encoder,
    pool: Pool,
    _charge: Charge,
}

enum Encoder {
    Arrow(Box<Mutex<ArrowWriter>>),
    Parquet(Box<ParquetWriter>),
}

enum ArrowWriter {
    File(FileWriter<BufWriter<OutputStream>>),
    /// For a reader that cannot start at the footer.
    Stream(StreamWriter<BufWriter<OutputStream>>),
}

impl ArrowWriter {
    fn new(output: &Writer, schema: &SchemaRef) -> Result<Self, ArrowError> {
        let to = BufWriter::with_capacity(64 << 10, output.stream_from(0));
        if output.is_piped() || output.path().extension().is_some_and(|own| own.eq_ignore_ascii_case("arrows")) {
            StreamWriter::try_new(to, schema).map(Self::Stream)
        } else {
            FileWriter::try_new(to, schema).map(Self::File)
        }
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        match self {
            Self::File(file) => file.write(batch),
            Self::Stream(stream) => stream.write(batch),
        }
    }

    fn finish(&mut self) -> Result<(), ArrowError> {
        match self {
            Self::File(file) => file.finish(),
            Self::Stream(stream) => stream.finish().and_then(|()| stream.flush()),
        }
    }
}

/// Some rows, ready to be added to the file: a row group, or else packets.
pub struct Part {
    group: Option<Group>,
    packets: Vec<Packet>,
}

/// A part that has its place in the file, with what is still to be written there.
#[must_use]
pub struct Placed(Option<(Group, u64)>);

impl TableWriter {
    /// Starts the file.
    pub fn new(pool: &Pool, output: Writer, format: TableFormat, fields: &[Field]) -> Result<Self> {
        let _charge = pool.charge(FIELD_BYTES * fields.len()).map_err(|cause| output.error(cause))?;
        let schema = export::schema(fields);
        let start = || -> Result<Encoder, Failure> {
            Ok(match format {
                TableFormat::Arrow => Encoder::Arrow(Box::new(ArrowWriter::new(&output, &schema)?.into())),
                TableFormat::Parquet => {
                    Encoder::Parquet(ParquetWriter::new(pool, output.clone(), schema.clone())?.into())
                }
            })
        };
        Ok(Self { encoder: start().map_err(|cause| output.error(cause))?, output, schema, pool: pool.clone(), _charge })
    }

    /// Encodes a part.
    pub fn encode(&self, packets: Vec<Packet>) -> Result<Part> {
        let Encoder::Parquet(file) = &self.encoder else { return Ok(Part { group: None, packets }) };
        Ok(Part { group: Some(file.encode(packets).map_err(|cause| self.output.error(cause))?), packets: Vec::new() })
    }

    /// Makes a part the file's next.
    pub fn place(&self, part: Part) -> Result<Placed> {
        let place = || -> Result<_, Failure> {
            match &self.encoder {
                Encoder::Arrow(file) => {
                    for packet in part.packets {
                        let batch = packet.load()?;
                        let columns = (0..self.schema.fields().len()).map(|at| batch.column(at).inlined(&self.pool));
                        let columns = columns.collect::<Result<Vec<_>, _>>()?;
                        let _copy = self.pool.charge(packet.bytes() + packet.large_bytes())?;
                        file.lock().write(&export::record_batch(&self.schema, &columns, packet.rows())?)?;
                    }
                    Ok(None)
                }
                Encoder::Parquet(file) => part.group.map(|group| file.place(&group).map(|at| (group, at))).transpose(),
            }
        };
        place().map(Placed).map_err(|cause| self.output.error(cause))
    }

    /// Writes the rest of a part. Several can be written at once.
    pub fn write(&self, part: Placed) -> Result {
        let (Encoder::Parquet(file), Some((group, start))) = (&self.encoder, part.0) else { return Ok(()) };
        file.write(group, start).map_err(|cause| self.output.error(cause))
    }

    /// Writes the footer.
    pub fn finish(&self) -> Result {
        match &self.encoder {
            Encoder::Arrow(file) => file.lock().finish().map_err(|cause| self.output.error(cause)),
            Encoder::Parquet(file) => file.finish().map_err(|cause| self.output.error(cause)),
        }
    }
}
