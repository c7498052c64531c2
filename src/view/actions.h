/* What keys do on every page. Each function takes a prepared view. */
#pragma once

#include "view/state.h"

key_handler act_on_counter, act_on_delay;             /* commands.c */
key_handler step_in_time, toggle_pause, change_speed; /* travel.c */
key_handler go_to_peak;                               /* peak.c */

struct request ask_command(struct view *view, enum command_kind kind, const char *target);
struct request toggle_numbered(struct view *view, size_t index);
/* Asks for the selected event to be split by thread, if others have taken all the places. */
struct request split_selected(struct view *view);
