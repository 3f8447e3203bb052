"""python evaluate.py [MODEL] prints the accuracy on new points, and plots the losses in loss.png."""

import pickle
import sys

from data import spiral
from matplotlib import pyplot
from sklearn.metrics import accuracy_score
from theano import tensor

with open((sys.argv[1:] or ["model.pkl"])[0], "rb") as file:
    model = pickle.load(file)

inputs, labels = spiral(1000, seed=2)
x = tensor.fmatrix()
print("accuracy %.3f" % accuracy_score(labels, model.probabilities(x).eval({x: inputs}).argmax(1)))
pyplot.plot(model.losses)
pyplot.savefig("loss.png")
