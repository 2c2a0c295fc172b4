#include "self_test.h"

uint32_t qt_result_checksum(const qt_runner* runner, int buffer) {
  const qt_buffer* filled = &runner->buffers[buffer];
  const qt_view* view = &runner->result;
  const uint32_t size = filled->element_size;
  int32_t index[QT_MAX_RANK] = {0};
  uint32_t sum = 0;
  for (int axis = 0; axis >= 0;) {
    uint32_t position = 0, offset = 0;
    for (int i = 0; i < filled->rank; ++i) {
      const uint32_t extent = (uint32_t)runner->axes[filled->first_axis + i].extent;
      position = position * extent + (uint32_t)view->origin[i] + (uint32_t)index[i];
      offset += (uint32_t)index[i] * (uint32_t)view->stride[i];
    }
    sum += qt_checksum((const uint8_t*)view->data + offset * size, position * size, size);
    for (axis = filled->rank - 1; axis >= 0 && ++index[axis] == view->extent[axis]; --axis) index[axis] = 0;
  }
  return sum;
}

static char* put_log_text(char* end, const char* text) {
  while (*text != '\0') *end++ = *text++;
  return end;
}

static char* put_log_number(char* end, const char* before, uint32_t number, uint32_t base) {
  char digits[10];
  int count = 0;
  do {
    digits[count++] = "0123456789abcdef"[number % base];
    number /= base;
  } while (number > 0 || (base == 16 && count < 8));
  end = put_log_text(end, before);
  while (count > 0) *end++ = digits[--count];
  return end;
}

void qt_log(qt_print print, const char* word, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  char line[72];
  if (!print) return;
  char* end = put_log_text(put_log_text(line, "qt1 "), word);
  end = put_log_number(end, " ", a, 10);
  end = put_log_number(end, " ", b, 10);
  end = put_log_number(end, " ", c, 16);
  end = put_log_number(end, " ", d, 16);
  end = put_log_number(end, " *", qt_checksum(line, 0, (uint32_t)(end - line)), 16);
  *put_log_text(end, "\n") = '\0';
  print(line);
}
