//! Index maps: where each element of a view of an array is in its source.

use smallvec::SmallVec;

/// What a position past either end of an axis stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Beyond {
    Wrap,
    Clamp,
    Reflect,
    /// The position is 1 there, and 0 inside.
    Flag,
}

/// An axis of the view, and the axis of the source along which it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub len: usize,
    /// Coordinate `c` is at the position `start + step * c`.
    pub start: isize,
    pub step: isize,
    /// The length of the source's axis, and the distance between neighbours there.
    pub extent: usize,
    pub pitch: usize,
    /// With one, the step is 1.
    pub beyond: Option<Beyond>,
}

/// The view is row-major and not empty. Each of the source's axes has one of these, whose length
/// is 1 if the view has dropped it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IndexMap {
    pub axes: SmallVec<[Axis; 3]>,
}

/// Evenly spaced indices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strided {
    pub start: usize,
    pub stride: isize,
    pub len: usize,
}

impl Axis {
    pub fn whole(len: usize, pitch: usize) -> Axis {
        Axis { len, start: 0, step: 1, extent: len, pitch, beyond: None }
    }

    /// One that does not move in the source.
    pub fn repeating(len: usize) -> Axis {
        Axis { len, step: 0, ..Axis::whole(1, 0) }
    }

    pub fn is_whole(&self) -> bool {
        *self == Axis::whole(self.len, self.pitch)
    }

    pub fn moves(&self) -> bool {
        self.extent > 1 || self.beyond == Some(Beyond::Flag)
    }

    /// After how many positions a wrapped or a reflected axis repeats.
    pub fn period(&self) -> usize {
        if self.beyond == Some(Beyond::Reflect) { 2 * (self.extent - 1) } else { self.extent }
    }

    /// A coordinate's position, what the next coordinate adds to it, and for how many coordinates
    /// back and ahead that holds.
    fn piece(&self, coordinate: usize) -> (usize, isize, [usize; 2]) {
        const ANY: usize = usize::MAX;
        let (at, last) = (self.start + self.step * coordinate as isize, self.extent - 1);
        let within = |at: usize, slope| (at, slope, [at, last - at]);
        match self.beyond {
            _ if !self.moves() => (0, 0, [ANY; 2]),
            None => (at as usize, self.step, [ANY; 2]),
            Some(Beyond::Flag) if at as usize <= last => (0, 0, within(at as usize, 0).2),
            Some(_) if at as usize <= last => within(at as usize, 1),
            Some(Beyond::Flag) if at < 0 => (1, 0, [ANY, !at as usize]),
            Some(Beyond::Flag) => (1, 0, [at as usize - self.extent, ANY]),
            Some(Beyond::Clamp) if at < 0 => (0, 0, [ANY, at.unsigned_abs()]),
            Some(Beyond::Clamp) => (last, 0, [at as usize - last, ANY]),
            Some(Beyond::Wrap | Beyond::Reflect) => match at.rem_euclid(self.period() as isize) {
                at if at as usize <= last => within(at as usize, 1),
                at => (2 * last - at as usize, -1, [at as usize - last, 2 * last - at as usize]),
            },
        }
    }

    pub fn position(&self, coordinate: usize) -> usize {
        self.piece(coordinate).0
    }

    /// The one axis that goes through this and the next, if there is one.
    fn joined(&self, inner: &Axis) -> Option<Axis> {
        let len = self.len * inner.len;
        if !self.moves() && !inner.moves() {
            return Some(Axis::repeating(len));
        }
        let joins = inner.is_whole()
            && (self.step, self.pitch) == (1, inner.pitch * inner.len)
            && matches!(self.beyond, None | Some(Beyond::Wrap));
        joins.then(|| Axis {
            len,
            start: self.start * inner.len as isize,
            extent: self.extent * inner.len,
            pitch: inner.pitch,
            ..*self
        })
    }
}

impl IndexMap {
    /// Of an array as it is.
    pub fn of(shape: &[usize]) -> IndexMap {
        let pitch = |axis: usize| shape[axis + 1..].iter().product();
        IndexMap { axes: (0..shape.len()).map(|at| Axis::whole(shape[at], pitch(at))).collect() }
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    pub fn source_len(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// The same with as few axes as possible.
    pub fn merged(&self) -> IndexMap {
        let mut axes = SmallVec::<[Axis; 3]>::new();
        for axis in self.axes.iter().rev().filter(|axis| axis.len > 1 || axis.moves()) {
            match axes.last_mut().and_then(|inner| Some((axis.joined(inner)?, inner))) {
                Some((both, inner)) => *inner = both,
                None => axes.push(*axis),
            }
        }
        axes.reverse();
        IndexMap { axes }
    }

    pub fn is_identity(&self) -> bool {
        let axes = self.merged().axes;
        axes.len() <= 1 && axes.iter().all(Axis::is_whole)
    }

    /// Whether it reads every element of the source.
    pub fn covers_source(&self) -> bool {
        self.axes.iter().all(|axis| match axis.beyond {
            None | Some(Beyond::Wrap) => axis.len >= axis.extent,
            _ => axis.start <= 0 && axis.start + axis.len as isize >= axis.extent as isize,
        })
    }

    /// How often it repeats each element, if that is all it does.
    pub fn repeats_each(&self) -> Option<usize> {
        match self.merged().axes[..] {
            [each] if !each.moves() => Some(each.len),
            [all, each] if all.is_whole() && !each.moves() => Some(each.len),
            _ => None,
        }
    }

    /// One that gives 0 where this stays inside the axes that it clamps.
    pub fn outside(&self) -> IndexMap {
        let flag = |axis: &Axis| match axis.beyond {
            Some(Beyond::Clamp) => Axis { beyond: Some(Beyond::Flag), pitch: 1, ..*axis },
            _ => Axis::repeating(axis.len),
        };
        IndexMap { axes: self.axes.iter().map(flag).collect() }
    }

    /// The one map for this view of the view `inner`, if there is one.
    pub fn then(&self, inner: &IndexMap) -> Option<IndexMap> {
        let (mut axes, mut pitch) = (self.axes.clone(), 1);
        for own in inner.axes.iter().rev() {
            if own.len == 1 {
                axes.extend(own.moves().then_some(*own));
                continue;
            }
            let reads = |outer: &Axis| (outer.extent, outer.pitch) == (own.len, pitch);
            let at = self.axes.iter().position(reads)?;
            let outer = self.axes[at];
            axes[at] = match (outer.beyond, own.beyond) {
                (Some(_), _) if own.is_whole() => Axis { pitch: own.pitch, ..outer },
                (None, beyond) if beyond.is_none() || outer.step == 1 => Axis {
                    len: outer.len,
                    start: own.start + own.step * outer.start,
                    step: own.step * outer.step,
                    ..*own
                },
                _ => return None,
            };
            pitch *= own.len;
        }
        (pitch == self.source_len()).then_some(IndexMap { axes })
    }

    /// The source's indices for as many of these, from the first, as stay evenly spaced.
    pub fn follow(&self, Strided { start: mut rest, stride, len }: Strided) -> Strided {
        let mut run = Strided { start: 0, stride: 0, len: if stride == 0 { len } else { 1 } };
        // In the current axis, unless the stride moves along several.
        let mut steps = stride.unsigned_abs();
        for axis in self.axes.iter().rev() {
            let coordinate;
            (rest, coordinate) =
                if rest < axis.len { (0, rest) } else { (rest / axis.len, rest % axis.len) };
            let (position, slope, [back, ahead]) = axis.piece(coordinate);
            run.start += position * axis.pitch;
            if (1..axis.len).contains(&steps) {
                let room = if stride < 0 {
                    back.min(coordinate)
                } else {
                    ahead.min(axis.len - 1 - coordinate)
                };
                run.len = len.min(1 + if steps == 1 { room } else { room / steps });
                run.stride = slope * (steps * axis.pitch) as isize * stride.signum();
                steps = 0;
            } else if steps > 0 {
                steps = if steps.is_multiple_of(axis.len) { steps / axis.len } else { 0 };
            }
        }
        run
    }
}

/// From a producer's own index to an offset, through views in turn. It lets a back end read whole
/// runs, where the producer's code would compute each offset.
#[derive(Clone, Debug, Default, Hash)]
pub struct Walk {
    pub maps: Vec<IndexMap>,
    /// For one scalar of a wide column: the column's width, and the place in it.
    pub scalar: Option<(usize, usize)>,
}

impl Walk {
    pub fn then(&self, inner: &IndexMap) -> Walk {
        let mut maps = self.maps.clone();
        match maps.last_mut().and_then(|last| Some((last.then(inner)?, last))) {
            Some((both, last)) => *last = both,
            None => maps.push(inner.clone()),
        }
        Walk { maps, scalar: None }
    }

    /// As `IndexMap::follow`.
    pub fn follow(&self, indices: Strided) -> Strided {
        let run = self.maps.iter().fold(indices, |run, map| map.follow(run));
        let (width, place) = self.scalar.unwrap_or((1, 0));
        Strided { start: run.start * width + place, stride: run.stride * width as isize, ..run }
    }

    /// How far apart it reads for neighbours along each axis of a frame, in the middle of that.
    pub fn strides(&self, frame: &[usize]) -> Vec<usize> {
        let axes = IndexMap::of(frame).axes;
        let start = axes.iter().map(|axis| (axis.len - 1) / 2 * axis.pitch).sum();
        let at = |start| {
            self.maps
                .iter()
                .fold(start, |start, map| map.follow(Strided { start, stride: 0, len: 1 }).start)
        };
        let stride =
            |axis: &Axis| if axis.len > 1 { at(start + axis.pitch).abs_diff(at(start)) } else { 0 };
        axes.iter().map(stride).collect()
    }
}
