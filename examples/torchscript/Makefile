MODEL = model.pt
include ../libtorch.mk
