"""python train.py [EPOCHS] trains, and goes on from model.pkl if that is there."""

import os
import pickle
import sys

import theano
from data import spiral
from model import Model
from theano import tensor

model = Model()
if os.path.exists("model.pkl"):
    with open("model.pkl", "rb") as file:
        model = pickle.load(file)
    print("resuming after epoch %d" % len(model.losses))

x, y = tensor.fmatrix(), tensor.ivector()
loss = tensor.nnet.categorical_crossentropy(model.probabilities(x), y).mean()
step = theano.function([x, y], loss, updates=[(w, w - 0.25 * theano.grad(loss, w)) for w in model.weights])

inputs, labels = spiral(1000, seed=1)
while len(model.losses) < int((sys.argv[1:] or [200])[0]):
    batches = [
        step(inputs[start : start + 100], labels[start : start + 100]) for start in range(0, 1000, 100)
    ]
    model.losses.append(float(sum(batches)) / len(batches))
    with open("model.new", "wb") as file:  # so that an interrupt leaves a whole file
        pickle.dump(model, file, 2)
    os.rename("model.new", "model.pkl")
    print("epoch %d, loss %.3f" % (len(model.losses), model.losses[-1]))
    sys.stdout.flush()
