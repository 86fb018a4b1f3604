MODEL = model.pt2
include ../libtorch.mk
