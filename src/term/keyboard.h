/* Keys and the mouse, from ncurses' codes to the view's. Needs a current ncurses screen. */
#pragma once

#include <stdbool.h>

#include "countertop/view/keys.h"

void keyboard_start(bool mouse);

/* False if nothing is waiting. What has no meaning here is read whole, and gives PRESS_NONE. */
bool keyboard_read(struct input *out);
