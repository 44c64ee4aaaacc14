# On the board, with its kernel's headers installed:  make && sudo insmod pmu_access.ko user_access=0-3
obj-m := pmu_access.o

KDIR ?= /lib/modules/$(shell uname -r)/build

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

.PHONY: modules clean
