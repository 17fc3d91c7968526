//! Each group's count, mean, least and greatest value, over two columns of a Parquet file. As in SQL,
//! null keys are one group, and null values are left out.

mod common;

use std::collections::HashMap;
use std::fs::File;
use std::panic;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float64Array, LargeStringArray, RecordBatch, StringArray};
use arrow_cast::display::ArrayFormatter;
use arrow_schema::{DataType, Field, Schema};
use cl_collections::prelude::*;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// A Parquet file [default: a made-up one]
    input: Option<PathBuf>,
    /// The column to group by [default: the first that is no number, or else the first]
    #[arg(long)]
    by: Option<String>,
    /// The column of numbers [default: the last]
    #[arg(long)]
    value: Option<String>,
    /// How many rows to make up
    #[arg(long, default_value_t = 5_000_000, value_parser = common::within(1..=100_000_000usize))]
    size: usize,
}

const SHOWN: usize = 20;

#[derive(Clone, Copy, Element)]
struct Summary {
    count: u64,
    sum: f64,
    least: f64,
    most: f64,
}

#[cl_fn]
impl Summary {
    /// `min` and `max` pass over a NaN.
    fn of(value: Option<f64>) -> Summary {
        let own = value.unwrap_or(f64::NAN);
        Summary { count: value.is_some() as u64, sum: value.unwrap_or(0.0), least: own, most: own }
    }

    fn with(self, other: Summary) -> Summary {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Summary { count: self.count + other.count, sum: self.sum + other.sum, least, most }
    }
}

type Groups<'a> = HashMap<Option<&'a str>, Summary>;

fn summarise<'a>(
    keys: &'a LargeStringArray,
    values: &Float64Array,
) -> cl_collections::Result<Groups<'a>> {
    let (text, offsets) = CLVec::from_arrow_bytes(keys);
    let names = text.intern(&offsets.zip(&offsets.skip(1)));
    let has_name = keys.nulls().map_or_else(|| CLVec::repeat_n(true, keys.len()), CLVec::from);
    let summaries = multizip((&has_name, &names, &CLVec::from(values)))
        .map(cl!(|(has_name, name, value)| (has_name.then_some(name), Summary::of(value))))
        .reduce_by_key(cl!(Summary::with));
    let named = |(row, summary): (Option<usize>, _)| (row.map(|row| keys.value(row)), summary);
    Ok(summaries.to_vec()?.into_iter().map(named).collect())
}

fn with_rayon<'a>(keys: &'a LargeStringArray, values: &Float64Array) -> Groups<'a> {
    let add = |mut groups: Groups<'a>, (key, own)| {
        groups.entry(key).and_modify(|it: &mut Summary| *it = it.with(own)).or_insert(own);
        groups
    };
    let row = |at| {
        (
            keys.is_valid(at).then(|| keys.value(at)),
            Summary::of(values.is_valid(at).then(|| values.value(at))),
        )
    };
    let parts = (0..keys.len()).into_par_iter().map(row).fold(Groups::new, add);
    parts.reduce(Groups::new, |a, b| b.into_iter().fold(a, add))
}

fn make_up(rows: usize) -> common::Result<File> {
    const CITIES: [&str; 6] = ["Accra", "Bergen", "Córdoba", "Darwin", "Erbil", "Fukuoka"];
    let mut random = fastrand::Rng::with_seed(1);
    let cities = Vec::from_iter((0..rows).map(|_| random.usize(..=CITIES.len())));
    let fare = |&city: &usize| {
        (random.u8(..) > 9).then(|| (random.u32(300..1000 * (city as u32 + 2))) as f64 / 100.0)
    };
    let fares: ArrayRef = Arc::new(Float64Array::from_iter(cities.iter().map(fare)));
    let cities: ArrayRef =
        Arc::new(StringArray::from_iter(cities.iter().map(|&city| CITIES.get(city))));
    let batch = RecordBatch::try_from_iter([("city", cities), ("fare", fares)])?;
    let mut writer = ArrowWriter::try_new(tempfile::tempfile()?, batch.schema(), None)?;
    writer.write(&batch)?;
    Ok(writer.into_inner()?)
}

/// The positions of the keys' column and of the values'.
fn choose(schema: &Schema, Args { by, value, .. }: &Args) -> common::Result<[usize; 2]> {
    let named = |name: &Option<String>| name.as_ref().map(|name| schema.index_of(name)).transpose();
    let is_number = |field: &Field| field.data_type().is_numeric();
    // pandas adds its index under such a name.
    let plain = || {
        let fields = schema.fields().iter().enumerate();
        fields.filter(|(_, it)| {
            !it.data_type().is_nested() && !it.name().starts_with("__index_level_")
        })
    };
    let value = named(value)?.or_else(|| Some(plain().rfind(|it| is_number(it.1))?.0));
    let value = value.ok_or("it has no column of numbers")?;
    if !is_number(schema.field(value)) {
        return Err(
            format!("the column {:?} does not hold numbers", schema.field(value).name()).into()
        );
    }
    let by = named(by)?.or_else(|| Some(plain().min_by_key(|it| is_number(it.1))?.0));
    Ok([by.unwrap_or(value), value])
}

/// The two columns' names, the keys as text, and the values.
fn read(args: &Args) -> common::Result<([String; 2], LargeStringArray, Float64Array)> {
    let file =
        args.input.as_ref().map_or_else(|| make_up(args.size), |path| Ok(File::open(path)?))?;
    let plain_types = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file, plain_types)?;
    let (columns, rows) =
        (choose(reader.schema(), args)?, reader.metadata().file_metadata().num_rows());
    let names = columns.map(|column| reader.schema().field(column).name().clone());
    let wanted = ProjectionMask::roots(reader.parquet_schema(), columns);
    let (mut keys, mut values) = (LargeStringBuilder::new(), Float64Array::builder(0));
    for batch in reader.with_projection(wanted).with_batch_size(1 << 16).build()? {
        let batch = batch?;
        let [key, value] =
            [0, 1].map(|at| batch.column(usize::from(columns[at] > columns[1 - at])));
        let (text, nulls) =
            (ArrayFormatter::try_new(key, &Default::default())?, key.logical_nulls());
        for row in 0..key.len() {
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            keys.append_option(is_valid.then(|| text.value(row).try_to_string()).transpose()?);
        }
        values.append_array(arrow_cast::cast(value, &DataType::Float64)?.as_primitive());
    }
    match values.finish() {
        all if all.len() as i64 != rows => {
            Err(format!("it has {} rows, and says {rows}", all.len()).into())
        }
        all if all.is_empty() => Err("it has no rows".into()),
        all => Ok((names, keys.finish(), all)),
    }
}

fn shown(number: f64) -> String {
    match number == 0.0 || (0.1..1e10).contains(&number.abs()) {
        true => format!(" {number:>14.2}"),
        false => format!(" {number:>14.4e}"),
    }
}

fn run(args: Args) -> common::Result {
    let path = args.input.as_deref().unwrap_or(Path::new("the made-up file")).display();
    // The reader panics on some damaged pages.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let columns =
        panic::catch_unwind(|| read(&args)).unwrap_or_else(|_| Err("it is damaged".into()));
    panic::set_hook(usual_hook);
    let ([by, value], keys, values) =
        columns.map_err(|cause| format!("cannot read {path}: {cause}"))?;
    let (groups, expected) = common::race(
        &format!("{value} by {by}, in {} rows, with their upload", keys.len()),
        || summarise(&keys, &values),
        || with_rayon(&keys, &values),
    )?;
    let agrees = |(key, a): (_, &Summary)| {
        let rounding = 1e-9 * a.count as f64 * a.least.abs().max(a.most.abs());
        let near =
            |a: f64, b: f64, error| a == b || (a - b).abs() <= error || (a.is_nan() && b.is_nan());
        expected.get(key).is_some_and(|b| {
            a.count == b.count
                && near(a.sum, b.sum, rounding)
                && near(a.least, b.least, 0.0)
                && near(a.most, b.most, 0.0)
        })
    };
    let all_agree = groups.len() == expected.len() && groups.iter().all(agrees);
    common::check(all_agree, format!("the {} groups are rayon's", groups.len()))?;

    let mut largest = Vec::from_iter(groups);
    largest.sort_by_key(|&(key, summary)| (!summary.count, key));
    println!("{by:<24}{:>12}{:>15}{:>15}{:>15}", "count", "mean", "least", "greatest");
    for &(key, Summary { count, sum, least, most }) in largest.iter().take(SHOWN) {
        let (name, mean) = (key.unwrap_or("(null)").escape_debug().to_string(), sum / count as f64);
        println!("{name:<23} {count:>12}{}", [mean, least, most].map(shown).concat());
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
