VERSION = 0.1.0

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(wildcard config.mk),)
$(error run ./configure first)
endif
include config.mk
endif

# SANITIZE=1 builds everything under ASan and UBSan, in a directory of its own.
ifdef SANITIZE
BUILD ?= build/sanitize
MODE_FLAGS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
BUILD ?= build
MODE_FLAGS = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection
ALL_CPPFLAGS = -D_GNU_SOURCE -DRUNA_VERSION='"$(VERSION)"' -Isrc -Ilibocispec/include $(DEP_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 $(WARNINGS) $(HARDENING) $(CFLAGS) $(MODE_FLAGS)
ALL_LDFLAGS = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--build-id,--as-needed $(LDFLAGS)

OCISPEC_SOURCES = $(wildcard libocispec/*.c)
RUNA_SOURCES = $(filter-out src/cli/main.c src/http/%,$(wildcard src/*/*.c))
HTTP_SOURCES = $(wildcard src/http/*.c)
SOURCES = $(OCISPEC_SOURCES) $(RUNA_SOURCES) $(HTTP_SOURCES) src/cli/main.c
ARCHIVES = $(BUILD)/libruna.a $(BUILD)/libocispec.a

# Empty if configure left it out.
HTTP_PROGRAM = $(and $(HTTP_LIBS),$(HTTP_SOURCES),$(BUILD)/runa-http)

all: $(BUILD)/runa $(BUILD)/runa-strict $(BUILD)/runa-service $(HTTP_PROGRAM)
ifeq ($(origin HTTP_LIBS),undefined)
	@echo 'runa-http is left out, since config.mk is from an older version; run ./configure again' >&2
endif

include src/start.mk

# The libraries come twice, so that what a start needs of them lies beside it.
$(BUILD)/runa: $(START_OBJECTS) $(ARCHIVES)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(START_OBJECTS) $(DEP_LIBS) $(ARCHIVES) $(DEP_LIBS)

# The HTTP and TLS libraries are linked only here, so that a start that needs none of them loads none.
$(BUILD)/runa-http: $(HTTP_SOURCES:%.c=$(BUILD)/%.o) $(ARCHIVES)
	$(if $(HTTP_LIBS),,$(error runa-http was left out; run ./configure --with-http))
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(HTTP_LIBS) $(DEP_LIBS)

$(BUILD)/src/http/%.o lint-c/src/http/%: ALL_CPPFLAGS += $(HTTP_CFLAGS)

$(BUILD)/runa-strict $(BUILD)/runa-service: | $(BUILD)/runa
	ln -sf runa $@

$(BUILD)/libocispec.a: $(OCISPEC_SOURCES:%.c=$(BUILD)/%.o)
$(BUILD)/libruna.a: $(RUNA_SOURCES:%.c=$(BUILD)/%.o)
$(ARCHIVES):
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c config.mk
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf build

-include $(SOURCES:%.c=$(BUILD)/%.d)
include $(wildcard tests/*.mk contrib/*.mk)

.PHONY: all clean
.DELETE_ON_ERROR:
