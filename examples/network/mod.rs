//! A network with one hidden layer, and a step of gradient descent on it, on a device and with rayon.

use cl_collections::Result;
use cl_collections::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

pub const INPUTS: usize = 784;
pub const HIDDEN: usize = 512;
pub const CLASSES: usize = 10;
const RATE: f32 = 0.05;

type Matrix = CLArray<f32, 2>;

/// Noisy copies of one pattern for each class, and their classes as rows with a single 1.
pub fn samples(seed: u64, count: usize) -> Result<(Matrix, Matrix)> {
    let patterns = CLVec::<f32>::normal(0, CLASSES * INPUTS).reshape([CLASSES, INPUTS]);
    let classes = CLVec::range(0..count).map(|sample| sample % CLASSES);
    let noise = CLVec::<f32>::normal(seed, count * INPUTS).reshape([count, INPUTS]);
    let is_class = cl!(|[sample, class]: [usize; 2]| f32::from(sample % CLASSES == class));
    let inputs = patterns.select(0, &classes) * 0.1 + noise;
    Ok((inputs.eval()?, CLArray::from_shape_fn([count, CLASSES], is_class).eval()?))
}

#[derive(Clone)]
pub struct Layer {
    pub weights: Matrix,
    biases: CLArray<f32, 1>,
}

impl Layer {
    fn new(seed: u64, inputs: usize, outputs: usize) -> Result<Layer> {
        let weights = CLVec::<f32>::normal(seed, inputs * outputs) * (inputs as f32).sqrt().recip();
        Ok(Layer {
            weights: weights.reshape([inputs, outputs]).eval()?,
            biases: CLArray::from_elem([outputs], 0.0).eval()?,
        })
    }

    fn apply(&self, inputs: &Matrix) -> Matrix {
        inputs.dot(&self.weights) + &self.biases
    }

    fn descend(&mut self, inputs: &Matrix, slopes: &Matrix) {
        self.weights -= inputs.t().dot(slopes) * RATE;
        self.biases -= slopes.sum_axis(0) * RATE;
    }

    fn to_plain(&self) -> Result<PlainLayer> {
        Ok((to_plain(&self.weights)?, self.biases.to_vec()?.into()))
    }
}

#[derive(Clone)]
pub struct Network(pub Layer, pub Layer);

impl Network {
    pub fn new() -> Result<Network> {
        Ok(Network(Layer::new(1, INPUTS, HIDDEN)?, Layer::new(2, HIDDEN, CLASSES)?))
    }

    /// The hidden layer, and the logarithm of each class's probability.
    pub fn forward(&self, inputs: &Matrix) -> (Matrix, Matrix) {
        let hidden = self.0.apply(inputs).map(|x| x.max(0.0));
        let scores = self.1.apply(&hidden);
        let scores = &scores - scores.max_axis(1).insert_axis(1);
        let total = scores.map(|x| x.exp()).sum_axis(1).map(|x| x.ln());
        (hidden, scores - total.insert_axis(1))
    }

    /// Gives the loss before the step.
    pub fn step(&mut self, inputs: &Matrix, targets: &Matrix) -> CLScalar<f32> {
        let (count, (hidden, logs)) = (inputs.shape()[0] as f32, self.forward(inputs));
        let slopes = (logs.map(|x| x.exp()) - targets) / count;
        let earlier = slopes.dot(&self.1.weights.t()).zip(&hidden);
        self.0.descend(inputs, &earlier.map(cl!(|(slope, x)| if x > 0.0 { slope } else { 0.0 })));
        self.1.descend(&hidden, &slopes);
        (logs * targets).lazy_sum() / -count
    }

    pub fn to_plain(&self) -> Result<PlainNetwork> {
        Ok(PlainNetwork([self.0.to_plain()?, self.1.to_plain()?]))
    }
}

pub fn to_plain(matrix: &Matrix) -> Result<Array2<f32>> {
    Ok(Array2::from_shape_vec(matrix.shape(), matrix.to_vec()?).expect("it has that shape"))
}

type PlainLayer = (Array2<f32>, Array1<f32>);

#[derive(Clone)]
pub struct PlainNetwork([PlainLayer; 2]);

impl PlainNetwork {
    /// The loss of some samples, and its slopes, both summed.
    fn slopes(&self, inputs: ArrayView2<f32>, targets: ArrayView2<f32>) -> (f32, [PlainLayer; 2]) {
        let [first, second] = &self.0;
        let hidden = (inputs.dot(&first.0) + &first.1).mapv_into(|x| x.max(0.0));
        let mut logs = hidden.dot(&second.0) + &second.1;
        for mut row in logs.rows_mut() {
            row -= row.fold(f32::MIN, |a, &b| a.max(b));
            row -= row.exp().sum().ln();
        }
        let slopes = logs.exp() - targets;
        let earlier = slopes.dot(&second.0.t()) * hidden.mapv(|x| f32::from(x > 0.0));
        let of = |inputs: ArrayView2<f32>, slopes: &Array2<f32>| {
            (inputs.t().dot(slopes), slopes.sum_axis(Axis(0)))
        };
        (-(logs * targets).sum(), [of(inputs, &earlier), of(hidden.view(), &slopes)])
    }

    /// Each thread takes a share of the samples.
    pub fn step(&mut self, inputs: &Array2<f32>, targets: &Array2<f32>) -> f32 {
        let (count, each) =
            (inputs.nrows() as f32, inputs.nrows().div_ceil(rayon::current_num_threads()));
        let shares = Vec::from_iter(
            inputs.axis_chunks_iter(Axis(0), each).zip(targets.axis_chunks_iter(Axis(0), each)),
        );
        let results: Vec<_> = shares.into_par_iter().map(|(x, y)| self.slopes(x, y)).collect();
        for (layer, slopes) in results.iter().flat_map(|(_, layers)| layers.iter().enumerate()) {
            self.0[layer].0.scaled_add(-RATE / count, &slopes.0);
            self.0[layer].1.scaled_add(-RATE / count, &slopes.1);
        }
        results.iter().map(|(loss, _)| loss).sum::<f32>() / count
    }
}
